"""Reading flow tables: CSV, Zeek logs and Parquet."""
