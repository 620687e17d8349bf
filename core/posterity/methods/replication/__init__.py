"""The model of replication, which intervals, planning, scoring, learning and coverage share."""
