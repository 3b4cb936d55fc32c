profile_resources = gnome.compile_resources('profile-resources', 'profiles.gresource.xml',
  c_name: 'tl_profiles',
  extra_args: '--manual-register',
)
