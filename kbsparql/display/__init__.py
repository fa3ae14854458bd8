"""Results as HTML, for the workbench, notebooks and reports."""
