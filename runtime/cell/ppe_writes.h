#ifndef WEFT_PPE_WRITES_H
#define WEFT_PPE_WRITES_H

#include "weft_job.h"

/* For a launch that does go to the SPEs: sets the job's number and writes, and may lower its spare
 * bytes. The caller has the SPEs to itself. */
void weft_journal_send(void *journal, struct weft_job *job);

#endif
