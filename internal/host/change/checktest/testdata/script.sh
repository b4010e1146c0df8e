touch /srv/script-ran
