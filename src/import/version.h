/* A part of every cache key. Change it whenever an importer gives another result for the same file. */
#pragma once

#define TL_IMPORT_VERSION "2"
