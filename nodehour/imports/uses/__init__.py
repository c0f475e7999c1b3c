"""Use cases as the rows of a table, typed or uploaded. Each row is one serving workload of the scenario."""
