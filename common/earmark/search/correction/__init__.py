"""From a draft to its edits: candidates, their features, the judge, selection and respelling."""
