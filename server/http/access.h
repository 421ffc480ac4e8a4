/* Who is calling. Tokens are stored as digests; the loop keeps a copy so that it need not ask. */
#pragma once

#include "server/store/store.h"

/* Announced when tokens or users have changed. */
#define TOPIC_ACCESS "access"

#define ADMIN_NAME "admin"
#define ACCESS_NAME_SIZE 80

/* Bits, so that a route can name several. */
enum role { ROLE_NOBODY = 1, ROLE_USER = 2, ROLE_AGENT = 4, ROLE_ADMIN = 8 };

struct identity {
    enum role role;
    bool is_builtin; /* the daemon's own worker */
    bool hardware;
    gint64 expires_ms; /* 0: never */
    char name[ACCESS_NAME_SIZE];
    char scope[ACCESS_NAME_SIZE];
    char token_id[ACCESS_NAME_SIZE];
    char token_sha256[SHA256_HEX_LENGTH + 1];
};

struct access;

struct access *access_new(void);
void access_free(struct access *access);

/* The built-in worker's token, which is never stored. */
const char *access_builtin_token(const struct access *access);

/* On the loop: fills who for a token that is valid now. */
bool access_identify(const struct access *access, const char *token, struct identity *who);

/* On the loop: brings who up to date. False once its token has expired or was revoked. */
bool access_refresh(const struct access *access, struct identity *who);

/* In a write: reads the tokens, which the loop takes over when that commits. */
void access_load(struct access *access, struct txn *txn);

/* Whether who may see the jobs of a scope. */
bool access_may_see(const struct identity *who, const char *scope);

/* Adds a user with the default rights, unless there is one of this name. */
void access_add_user(struct txn *txn, const char *name);

/* Moves a user, with their jobs, to a group, or out of any for NULL. */
void access_set_group(struct txn *txn, const char *name, const char *group);

/* Stores a new token. Returns a new object with its `id` and its secret as `token`. */
json_t *access_add_token(struct txn *txn, const char *user, const char *role, const char *note,
                         gint64 expires_ms);

/* Writes a new admin.token if the file is missing or holds no valid token. */
void access_ensure_admin(struct txn *txn);
