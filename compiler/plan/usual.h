/* Plans a site for the small sizes that records usually hold, so that short loops have constant
 * bounds. Other sizes run the plain code. */
#pragma once

#include "compiler/ir/program.h"

/* For the normal form of a site: the part of it to plan, which may be all. */
struct stmt *assume_usual_sizes(struct stmt *body);
