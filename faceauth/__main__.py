from faceauth.cli import main

main()
