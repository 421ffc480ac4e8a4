/* What falls due with time: leases, abandoned jobs, retention and unused files. */
#pragma once

#include "server/store/store.h"

/* Does a bounded amount of it, so that other writes are not held up. */
void upkeep_run(struct txn *txn);
