/*
 * Boards, and which of them suit a job.
 *
 * A board is its row, with `tags` parsed, `online`, and `busy`, the number of its slots in use.
 * A job's needs are an object of `owner`, `target`, `board`, `tags`, `cores`, the boards to `avoid`
 * and, once it is built, the `platform` that can run the build.
 */
#pragma once

#include "api/spec.h"
#include "server/store/store.h"

/* The boards of a target, or all for NULL, by name. The transaction keeps the array. */
json_t *boards_load(struct txn *txn, const char *target);

/* One board, or NULL. */
json_t *boards_find(struct txn *txn, const char *name);

/* Whether a slot that was free when the board was loaded is this transaction's to give out. */
bool boards_claim_slot(struct txn *txn, const json_t *board);

/* Counts an agent's boards as online until at least then. */
void boards_keep_online(struct txn *txn, const char *agent, gint64 until_ms);

/* "offline", "out_of_service", "drained", "busy" or "idle". */
const char *board_state(const json_t *board);

/* Who has the board reserved now, or NULL. */
const char *board_reserver(const struct txn *txn, const json_t *board);

/* Whether the board could serve these needs, when up and free. user is the owner's row. */
bool board_suits(const json_t *board, const json_t *needs, const json_t *user);

/*
 * The suitable boards that are in service and open to the owner, busy or not, on any platform.
 * Those to avoid are left out if another remains. The transaction keeps the array.
 */
json_t *boards_usable(struct txn *txn, const json_t *boards, const json_t *needs,
                      const json_t *user);

/* Whether a board of the job's target can ever serve it; if not, says which field to change. */
bool boards_admit(const struct txn *txn, const json_t *boards, const json_t *needs,
                  const json_t *user, struct spec_error *error);

/* Checks an agent's list of boards. */
bool boards_check(const json_t *boards, struct spec_error *error);

/* Makes a checked list the agent's boards, or refuses a name that another agent has. */
bool boards_register(struct txn *txn, const char *agent, const json_t *boards,
                     struct spec_error *error);
