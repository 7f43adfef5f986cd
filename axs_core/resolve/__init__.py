"""Finding a result: rules, matching, provenance and staleness."""
