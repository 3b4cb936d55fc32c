support_sources = files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; find support -name "*.c" | sort', check: true).stdout().split())
names = run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; ls | sed -n "s/^test-\(.*\)[.]c$/\\1/p"', check: true).stdout().split()

support = static_library('test-support', support_sources, dependencies: core)
foreach name : names
  test(name, executable('test-' + name, 'test-@0@.c'.format(name), link_with: support, dependencies: core),
    protocol: 'tap',
    timeout: 120,
  )
endforeach
