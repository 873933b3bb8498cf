"""The steps from exam files to stored scores. Commands and programmes are made of these."""
