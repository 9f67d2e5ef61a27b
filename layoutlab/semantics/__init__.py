"""What IR means: layout constraints, execution, and whether two modules agree."""
