"""What becomes of the filters' claims: they are rendered, traced to their sources, and audited."""
