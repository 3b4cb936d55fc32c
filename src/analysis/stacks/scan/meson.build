sources += files('naming.c', 'rounds.c', 'scan-events.c', 'scan-schedule.c', 'tally.c', 'thread-activities.c')
