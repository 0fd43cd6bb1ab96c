"""`--model auto`: trying several families and choosing one."""
