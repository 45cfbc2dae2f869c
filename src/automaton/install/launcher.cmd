@echo off
rem Automaton's launcher. It runs the current release, or goes back to the previous one.
setlocal DisableDelayedExpansion
rem The console gets its own code page back after the two paths.
for /f "tokens=2 delims=:." %%p in ('chcp') do set "page=%%p"
chcp 65001 >nul
set "AUTOMATON_HOME=@HOME@"
set "AUTOMATON_LAUNCHER=@LAUNCHER@"
chcp %page% >nul
set "previous="
set "releases=%AUTOMATON_HOME%\releases"
set /p release=<"%releases%\current"
if "%release%"=="%AUTOMATON_BROKEN%" goto back
"%releases%\%release%\Scripts\python.exe" -I -S -c "raise SystemExit(73)" >nul 2>nul
if "%errorlevel%"=="73" goto run
:back
set /p previous=<"%releases%\previous"
if "%previous%"=="%release%" goto none
"%releases%\%previous%\Scripts\python.exe" -I -S -c "raise SystemExit(73)" >nul 2>nul
if not "%errorlevel%"=="73" goto none
echo Release %release% does not work. Going back to %previous%. 1>&2
type nul >"%releases%\%release:~0,12%.refused"
copy /y "%releases%\previous" "%releases%\current" >nul
set "release=%previous%"
:run
if exist "%releases%\%release%\Lib\site-packages\automaton\engine\" echo Release %release% cannot change loops that a newer one has opened. Run: automaton --update 1>&2
set "AUTOMATON_BROKEN="
"%releases%\%release%\Scripts\python.exe" -I "%releases%\%release%\start.py" %*
exit /b %errorlevel%
:none
echo Error: No release of Automaton can start. Run install.ps1 again to build a new one. 1>&2
exit /b 1
