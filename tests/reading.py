from headprune.tasks import TASKS


def read_examples(source, task):
    return TASKS[task].read(source)
