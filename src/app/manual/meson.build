app_sources += files('manual.c', 'markdown.c')

# The pages of docs/ that are for users, and their pictures.
manual_files = [
  'automating.md', 'collecting.md', 'comparing.md', 'formats.md', 'from-perfview.md', 'installing.md',
  'investigations.md', 'leaks.md', 'limits.md', 'privacy.md', 'queries.md', 'reading.md', 'recording.md',
  'reference.md', 'requests.md', 'rights.md', 'schemas.md', 'slow-process.md', 'sql.md', 'stacks.md', 'symbols.md',
  'tables.md', 'timeline.md', 'window.md', 'windows.md',
  'images/collect.png', 'images/compare.png', 'images/counters.png', 'images/events.png', 'images/heap.png',
  'images/overview.png', 'images/requests.png', 'images/sql.png', 'images/stacks.png', 'images/timeline.png',
]
