"""Reading images; writing masks, tables, models and projects."""
