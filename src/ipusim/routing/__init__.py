"""When each message of an exchange leaves, for rows that users plan and for those that copies imply."""
