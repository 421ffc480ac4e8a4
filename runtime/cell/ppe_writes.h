#ifndef WEFT_PPE_WRITES_H
#define WEFT_PPE_WRITES_H

#include "weft_job.h"

/* For a launch that does go to the SPEs: sets the job's number and writes, and may lower its spare
 * bytes. The caller has the SPEs to itself. */
void weft_journal_send(void *journal, struct weft_job *job);

/* The kernels of a loop pass their arrays to one another, so they give up mirrors together. */
void weft_journal_note_crowd(void *journal);
int weft_journal_is_crowded(const void *journal);

#endif
