"""What rigs talk to: ingest, catch-up, the backfill, the feed and log imports."""
