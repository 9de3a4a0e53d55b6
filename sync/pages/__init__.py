"""The pages that import a log, correct the record, edit ideas and take notes."""
