# Programs for tests to record. They keep their frame pointers, and are built without sanitizers.
executable('threads', 'threads.c',
  dependencies: dependency('threads'),
  c_args: ['-fno-omit-frame-pointer'],
  override_options: ['b_sanitize=none'],
)
shared_module('hold-reads', 'hold-reads.c', name_prefix: '', override_options: ['b_sanitize=none'])
shared_module('ignore-motion-events', 'ignore-motion-events.c',
  dependencies: gio,
  name_prefix: '',
  override_options: ['b_sanitize=none'],
)
shared_module('kill-at-write', 'kill-at-write.c', name_prefix: '', override_options: ['b_sanitize=none'])
shared_module('log-perf-events', 'log-perf-events.c', name_prefix: '', override_options: ['b_sanitize=none'])
shared_module('watch-syncs', 'watch-syncs.c', name_prefix: '', override_options: ['b_sanitize=none'])
executable('no-perf', 'no-perf.c', override_options: ['b_sanitize=none'])
executable('busy', 'busy.c',
  dependencies: dependency('threads'),
  c_args: ['-fno-omit-frame-pointer'],
  override_options: ['b_sanitize=none', 'optimization=1'],
)
executable('calls', 'calls.c', c_args: ['-O1', '-fno-omit-frame-pointer'], override_options: ['b_sanitize=none'])
executable('no-frame-pointers', 'no-frame-pointers.c',
  dependencies: dependency('threads'),
  c_args: ['-O1', '-fomit-frame-pointer', '-fno-optimize-sibling-calls'],
  override_options: ['b_sanitize=none'],
)
executable('io', 'io.c', c_args: ['-O0', '-U_FORTIFY_SOURCE', '-fno-omit-frame-pointer'], override_options: ['b_sanitize=none'])
executable('exec-after', 'exec-after.c', override_options: ['b_sanitize=none'])
