i18n.gettext('tracelark', preset: 'glib')
