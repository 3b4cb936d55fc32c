executable('stamp-etl', 'stamp-etl.c', dependencies: gio)
