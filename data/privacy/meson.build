privacy_resources = gnome.compile_resources('privacy-resources', 'privacy.gresource.xml',
  c_name: 'tl_privacy',
  extra_args: '--manual-register',
)
