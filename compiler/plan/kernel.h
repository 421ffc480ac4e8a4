/* Plans a copy of one statement of the user's, and keeps it as a kernel if that gains enough. */
#pragma once

#include "compiler/plan/plan.h"

/* Gives the share of the site's time that runs on several cores, or -1 if it is no kernel. Sets
 * `is_settled` if the statements inside it are not worth trying either. */
double kernel_try(struct plan *plan, struct function *owner, struct stmt *site, bool *is_settled);
/* A block with the user's directives must become a kernel, whatever that gains. */
void kernel_from_directives(struct plan *plan, struct function *owner, struct stmt *site);
void kernel_add(struct plan *plan, struct kernel *kernel);

/* The loop of a block that stands for a `for`, `while` or `do` statement; or NULL. */
struct stmt *site_loop(const struct stmt *stmt);
/* Whether it is one statement of the user's text, with no other inside. */
bool site_is_simple(struct stmt *site);
bool site_is_call_in_place(struct stmt *site);
/* A loop, or a call of known functions that hold one. */
stmt_test stmt_is_heavy;
/* A local variable that the user's text cannot name. */
expr_test expr_has_no_spelling;

/* These mark the functions that are named outside parallel statements, to be planned in turn. */
expr_test note_needed;
void note_serial_calls(struct stmt *stmt);
