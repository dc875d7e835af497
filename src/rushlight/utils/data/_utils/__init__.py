"""How a loader's batches are fetched, collated and brought over from its workers."""
