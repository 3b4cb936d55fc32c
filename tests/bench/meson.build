executable('stamp-etl', 'stamp-etl.c', 'etl-buffer.c', dependencies: gio)
executable('repeat-etl', 'repeat-etl.c', 'etl-buffer.c', dependencies: core)
