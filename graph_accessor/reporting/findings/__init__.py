"""The results that a report presents, as plain data without text or figures."""
