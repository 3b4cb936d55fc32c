sources = files(
  'activity-path.c', 'catalog.c', 'layout-choice.c', 'layout-lexer.c', 'layout-parser.c', 'layout-print.c', 'layout.c',
  'message-spec.c', 'message.c', 'record.c', 'schemas.c', 'tracker.c', 'value-text.c', 'volumes.c', 'wpp/format.c',
  'wpp/status.c',
)
sources += layout_resources
