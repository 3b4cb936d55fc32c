# The template is kept by po/update, not by the tracelark-pot target.
i18n.gettext('tracelark', preset: 'glib')
