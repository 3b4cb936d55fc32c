sources = files(
  'activity-path.c', 'catalog.c', 'layout.c', 'message-spec.c', 'message.c', 'record.c', 'schemas.c', 'tracker.c',
  'value-text.c', 'volumes.c',
  'layout/layout-choice.c', 'layout/layout-lexer.c', 'layout/layout-parser.c', 'layout/layout-print.c',
  'wpp/format.c', 'wpp/status.c',
)
sources += layout_resources
