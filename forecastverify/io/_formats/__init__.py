"""Stage 1: from paths and bytes to tables and Datasets. Nothing here knows of forecasts."""
