"""CSV and other tables in text files, as people and spreadsheets save them.

What is certain is done in silence, what is likely is done with a note, and what is ambiguous is
an error that names the line and the option that settles it.
"""
