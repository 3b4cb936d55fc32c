sources += files('rule.c', 'stop-reason.c', 'watch-query.c', 'watch.c')
