"""Ages from photos. An exported model needs neither torch nor MM."""
