fuzz_sources = files(
  'archive.c', 'examine.c', 'helper.c', 'importers.c', 'layouts.c', 'session.c', 'symbols.c', 'targets.c', 'typed.c',
)
fuzz_targets = static_library('fuzz-targets', fuzz_sources, 'libfuzzer.c', include_directories: '../unit', dependencies: core)
executable('replay', 'replay.c', link_with: [fuzz_targets, support], dependencies: core)

# fuzz.py makes the build that has this flag.
if get_option('c_args').contains('-fsanitize=fuzzer-no-link')
  executable('fuzzer', link_whole: fuzz_targets, link_with: support, link_args: '-fsanitize=fuzzer', dependencies: core)
endif
