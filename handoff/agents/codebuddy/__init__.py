"""CodeBuddy Code and WorkBuddy, which share one engine and one format."""
