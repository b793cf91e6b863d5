import pandas as pd
import pytest

from headprune.artifacts.tables import read_table, write_table


@pytest.mark.filterwarnings("error")
def test_text_columns_stay_text_even_when_empty_throughout(tmp_path):
    table = pd.DataFrame({"language": ["nan", "001"], "roles": ["", ""], "helps": ["", "en"], "value": [0.5, None]})
    write_table(tmp_path / "a.tsv", table)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.tsv"), table)
