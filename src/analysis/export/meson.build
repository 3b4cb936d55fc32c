sources += files('chrome.c', 'export.c', 'exporter.c', 'otlp.c')
