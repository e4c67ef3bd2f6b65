"""What an attempt can run: a change, a report, a plan or a panel."""
