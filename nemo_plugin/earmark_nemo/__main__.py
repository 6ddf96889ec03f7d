"""`python -m earmark_nemo script.py ...` stands in for `python`, and puts every model's `biasing` block in effect."""

from earmark.launcher import run_as_python
from earmark_nemo.construction import finish_every_model

finish_every_model()
run_as_python("earmark_nemo")
