sources = files(
  'cursor.c', 'environment.c', 'errors.c', 'files.c', 'guid.c', 'hash.c', 'long-array.c', 'sort/sorter.c',
  'sort/spill.c', 'task.c', 'text.c', 'text-files/key-file.c', 'text-files/text-file.c', 'timestamp.c', 'units.c',
  'variant.c',
)
needs = [dependency('icu-i18n'), dependency('icu-uc')]
