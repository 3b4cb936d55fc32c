sources += files('known-providers.c', 'limit.c', 'options.c', 'plan.c', 'profile.c', 'provider-filter.c', 'provider.c')
