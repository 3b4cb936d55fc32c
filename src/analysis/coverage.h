#pragma once

#include "facts/coverage.h"
