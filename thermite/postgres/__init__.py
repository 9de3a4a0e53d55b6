"""Control's database backend for Postgres."""
