"""The options for a language: finished masks, fitted on its dev subset while the shared weights stay fixed."""
