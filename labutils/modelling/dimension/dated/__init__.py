"""A load with `changed_on`, whose source has several dated rows for a member."""
